# Pages, and the images in them.
agent:
  variant: image
scope:
  media: true
  skip_low_yield: false
fetch:
  types: [text/html, application/xhtml+xml, image/*]
