"""The local web page. The server renders each view as HTML; one small script fetches the views and sends the forms."""
