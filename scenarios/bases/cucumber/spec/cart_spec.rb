require "cart"

RSpec.describe Cart do
  it("starts empty") { expect(subject).to be_empty }
  it("starts at nothing") { expect(subject.total).to eq(0) }
end
