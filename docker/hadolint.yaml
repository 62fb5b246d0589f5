failure-threshold: style
ignored:
  - DL3006 # it takes a stage named through ARG for an image with no tag
  - DL3008 # Ubuntu's archive drops a version once it has a security update
