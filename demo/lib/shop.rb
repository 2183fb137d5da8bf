# frozen_string_literal: true

require_relative "shop/cart"
require_relative "shop/coupon"
require_relative "shop/invoice"
require_relative "shop/shipping"
