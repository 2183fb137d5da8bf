# frozen_string_literal: true

module Shop
  # What a customer is about to buy. Prices are in cents.
  class Cart
    def initialize
      @amounts = []
    end

    def add(price, quantity: 1)
      raise ArgumentError, "quantity must be positive" unless quantity.positive?

      @amounts << (price * quantity)
      self
    end

    def subtotal
      @amounts.sum
    end
  end
end
