# frozen_string_literal: true

# Adds up prices. The stored map knows this file by its content, so it must not change.
class Till
  FLOAT = 50

  def self.rate
    @rate ||= Integer(File.read("rate.txt"))
  end

  def total(prices)
    prices.sum
  end

  def opening = FLOAT
end
