"""Run notebooks: the chapters, and the templates of reports."""
