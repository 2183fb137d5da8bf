# frozen_string_literal: true

require "test_helper"

class ShippingTest < Minitest::Test
  def test_small_orders_pay
    assert_equal 500, Shop::Shipping.cost(4999)
  end

  def test_large_orders_ship_free
    assert_equal 0, Shop::Shipping.cost(5000)
  end
end
