# Pages, and the video files in them.
agent:
  variant: video
scope:
  media: true
fetch:
  types: [text/html, application/xhtml+xml, video/*]
