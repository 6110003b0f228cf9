# Pages, and the images in them.
agent:
  variant: image
scope:
  media: true
fetch:
  types: [text/html, application/xhtml+xml, image/*]
