# Employment in California, 2016: the defaults of `acs`.
defaults:
  - acs
