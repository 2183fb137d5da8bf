Given(/^a cart$/) do
  @cart = Cart.new
  @cart.add(@bonus) if @bonus
end

When(/^I add an item for (\d+)$/) do |price|
  @cart.add(Integer(price))
end

When(/^I buy the usual$/) do
  step "I add an item for 2"
end

Then(/^the total is (\d+)$/) do |sum|
  expect(@cart.total).to eq(Integer(sum))
end

Then("the cart is empty") { expect(@cart).to be_empty }

Then(/^the sign says "(.*)"$/) do |word|
  expect(Door.sign).to eq(word)
end
