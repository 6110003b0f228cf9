# Pages, and the video files in them.
agent:
  variant: video
scope:
  media: true
  skip_low_yield: false
fetch:
  types: [text/html, application/xhtml+xml, video/*]
