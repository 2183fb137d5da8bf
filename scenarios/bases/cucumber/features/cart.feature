Feature: Cart

  Background:
    Given a cart

  Scenario: Nothing yet
    Then the cart is empty

  @gift
  Scenario: A gift
    When I buy the usual
    Then the total is 7

  Scenario Outline: Totals
    When I add an item for <price>
    Then the total is <sum>

    Examples:
      | price | sum |
      | 1 | 1 |
      | 3 | 3 |
