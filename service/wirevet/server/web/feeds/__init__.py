"""The JSON behind each view of the page. It may change between releases."""
