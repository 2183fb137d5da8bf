# frozen_string_literal: true

module Shop
  # What a cart costs in the end.
  class Invoice
    def initialize(cart, coupon: nil)
      @cart = cart
      @coupon = coupon
    end

    def total
      amount = @cart.subtotal
      amount -= @coupon.discount(amount) if @coupon&.applies_to?(amount)
      amount + Shipping.cost(amount)
    end
  end
end
