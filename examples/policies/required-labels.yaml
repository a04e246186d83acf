# Advisory, so that teams see a warning for a while before it is made hard.
enforcement: advisory
message: Add the labels team and env.
expression: |
  ["team", "env"].all(key, config.labels[?key].orValue("") != "")
