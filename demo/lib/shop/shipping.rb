# frozen_string_literal: true

module Shop
  # A flat rate, waived for large orders.
  module Shipping
    RATE = 500
    FREE_FROM = 5000

    def self.cost(amount)
      amount >= FREE_FROM ? 0 : RATE
    end
  end
end
