# frozen_string_literal: true

# What Bundler requires for `gem "impact"`. It defines no `Impact` constant, which an app may own.
require_relative "impact/railtie" if defined?(Rails::Railtie)
