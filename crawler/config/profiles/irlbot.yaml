# A map of the web's links, in the manner of IRLbot. Scope web brings a budget for each domain.
politeness:
  popular_delay: 1s
robots:
  matching: first
scope:
  mode: web
  skip_low_yield: false
store:
  bodies: false
