# frozen_string_literal: true

require "test_helper"

class CouponTest < Minitest::Test
  def test_applies_from_its_minimum
    assert Shop::Coupon.new(10, minimum: 2000).applies_to?(2000)
  end

  def test_does_not_apply_below_its_minimum
    refute Shop::Coupon.new(10, minimum: 2000).applies_to?(1999)
  end

  def test_rounds_the_discount_down
    assert_equal 99, Shop::Coupon.new(10).discount(999)
  end
end
