"""One document of a review, its renderings as HTML and Markdown, and the receipts."""
