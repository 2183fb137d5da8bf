Feature: Door

  Scenario: By day
    Then the sign says "open"
