"""Sphinx settings for `make site`, which builds the book from its stored outputs."""

project = html_title = "trackbed"
author = "The trackbed contributors"
html_show_copyright = False
extensions = ["myst_nb", "sphinx-mathjax-offline"]  # equations need no network
exclude_patterns = ["**.py", "templates", "**.ipynb_checkpoints"]
nb_execution_mode = "off"
nb_merge_streams = True
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_code_prompt_show, nb_code_prompt_hide = "Show the solution", "Hide the solution"
html_theme = "sphinx_book_theme"
html_theme_options = {"use_download_button": False, "home_page_in_toc": True, "navbar_persistent": []}
html_static_path = html_css_files = ["site.css"]
