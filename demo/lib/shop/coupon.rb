# frozen_string_literal: true

module Shop
  # A percentage off, for orders of some size.
  class Coupon
    def initialize(percent, minimum: 0)
      @percent = percent
      @minimum = minimum
    end

    def applies_to?(amount)
      amount >= @minimum
    end

    def discount(amount)
      (amount * @percent / 100.0).floor
    end
  end
end
