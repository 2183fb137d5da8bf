# frozen_string_literal: true

# Rails takes this file in place of the test files. A Spring server has not seen RUBYOPT.
require_relative "boot"
ImpactRunner.load_rails_tests
