# frozen_string_literal: true

require "test_helper"

class InvoiceTest < Minitest::Test
  def setup
    @cart = Shop::Cart.new.add(5000)
  end

  def test_total_without_a_coupon
    assert_equal 5000, Shop::Invoice.new(@cart).total
  end

  def test_ignores_a_coupon_for_larger_orders
    assert_equal 5000, Shop::Invoice.new(@cart, coupon: Shop::Coupon.new(10, minimum: 9000)).total
  end

  def test_a_coupon_can_cost_the_free_shipping
    assert_equal 4500, Shop::Invoice.new(@cart, coupon: Shop::Coupon.new(20)).total
  end
end
