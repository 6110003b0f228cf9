# Pages as a phone is served them.
agent:
  device: smartphone
render:
  viewport: 412x915
