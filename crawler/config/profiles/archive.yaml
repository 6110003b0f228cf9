# Pages with all that they need in order to replay, and the documents that they link to.
agent:
  variant: archive
politeness:
  file_delay: 4s
scope:
  requisites: true
  skip_low_yield: false
fetch:
  types:
    - text/html
    - application/xhtml+xml
    - text/plain
    - application/pdf
    - application/epub+zip
    - application/msword
    - application/vnd.ms-excel
    - application/vnd.ms-powerpoint
    - application/vnd.openxmlformats-officedocument.wordprocessingml.document
    - application/vnd.openxmlformats-officedocument.spreadsheetml.sheet
    - application/vnd.openxmlformats-officedocument.presentationml.presentation
    - application/vnd.oasis.opendocument.text
