# frozen_string_literal: true

module Benches
  # Summaries of a list of measurements.
  module Statistics
    def self.median(values)
      sorted = values.sort
      (sorted[(sorted.size - 1) / 2] + sorted[sorted.size / 2]) / 2.0
    end

    # By nearest rank, so the result is always one of the values.
    def self.percentile(values, percent)
      values.sort[(values.size * percent / 100.0).ceil - 1]
    end
  end
end
