# frozen_string_literal: true

require "minitest/autorun"
require "till"

# The stored map knows this file by its content, so it must not change.
class TillTest < Minitest::Test
  def test_total = assert_equal(3, Till.new.total([1, 2]))

  def test_opening = assert_equal(50, Till.new.opening)

  def test_rate = assert_equal(20, Till.rate)
end
