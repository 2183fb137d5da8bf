# frozen_string_literal: true

# The entry that RUBYOPT loads into every Ruby process of `impact run`, before Bundler. A process that a
# test starts has no IMPACT_RUN, and may be any Ruby: there this file does nothing.
require_relative "impact_runner/boot" unless ENV.fetch("IMPACT_RUN", "").empty?
