"""What the notebooks stand on: `Chapter` and `explore` inside one, `runner` and `report` around them."""
