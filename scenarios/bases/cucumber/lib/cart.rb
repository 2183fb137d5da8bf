class Cart
  def initialize
    @prices = []
  end

  def add(price)
    @prices << price
  end

  def total
    @prices.sum
  end

  def empty?
    @prices.empty?
  end
end
