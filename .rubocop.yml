AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude:
    - "**/scenarios/**/*"
    - "pkg/**/*"
    - "target/**/*"
    - "tmp/**/*"

Layout/LineLength:
  Max: 120

Metrics/AbcSize:
  Max: 25

Metrics/MethodLength:
  Max: 15
  CountAsOne: [array, hash, heredoc]

Style/Documentation:
  Exclude:
    - "demo/test/**/*"

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes
