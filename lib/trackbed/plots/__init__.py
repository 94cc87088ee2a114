"""Drawing. One module for each part of the book; `style` holds the look that they share."""
