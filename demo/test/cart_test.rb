# frozen_string_literal: true

require "test_helper"

class CartTest < Minitest::Test
  def test_starts_empty
    assert_equal 0, Shop::Cart.new.subtotal
  end

  def test_adds_up_quantities
    assert_equal 1100, Shop::Cart.new.add(300, quantity: 2).add(500).subtotal
  end

  def test_refuses_a_quantity_of_zero
    assert_raises(ArgumentError) { Shop::Cart.new.add(300, quantity: 0) }
  end
end
