# Pages and PDFs, for their text.
fetch:
  types: [text/html, application/xhtml+xml, text/plain, application/pdf]
