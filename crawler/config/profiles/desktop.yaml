# Pages as a desktop computer is served them.
agent:
  device: desktop
render:
  viewport: 1920x1080
