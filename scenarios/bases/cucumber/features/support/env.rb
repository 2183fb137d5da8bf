require_relative "../../lib/cart"
require_relative "../../lib/door"

Before("@gift") do
  @bonus = 5
end
