# frozen_string_literal: true

require_relative "../statistics"

module Benches
  # The lines that benches/record prints.
  module RecordReport
    def self.pair(name, result)
      format("%<name>-9s %<ratio>.3fx  (%<seconds>.2f s of CPU against %<plain>.2f s)",
             name:, ratio: result.ratio, seconds: result.contender.cpu_seconds, plain: result.plain.cpu_seconds)
    end

    def self.summary(name, results)
      ratios = results.map(&:ratio)
      spread = format("median %<median>.3fx, range %<min>.3f to %<max>.3f",
                      median: Statistics.median(ratios), min: ratios.min, max: ratios.max)
      <<~TEXT

        #{name} against a plain run, #{results.size} pairs
          CPU time     #{spread}
          peak memory  #{peak(results.map(&:contender))} against #{peak(results.map(&:plain))} (largest process)
          map size     #{megabytes(results.last.product_bytes)}

      TEXT
    end

    def self.peak(usages) = megabytes(usages.map(&:peak_bytes).max)

    def self.megabytes(bytes) = format("%.2f MB", bytes / 1e6)
    private_class_method :peak, :megabytes
  end
end
