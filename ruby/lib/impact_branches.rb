# frozen_string_literal: true

# The entry that RUBYOPT loads for the confirming run of `impact prune`, before Bundler.
#
# It keeps the suite to the tests in the plan, and notes which branch arms each takes. It requires no
# gem and defines no constant but ImpactBranches and ImpactRecorder.
module ImpactBranches
  class << self
    attr_reader :meter

    def boot
      folder = ENV.fetch("IMPACT_BRANCHES", "")
      return if folder.empty? || meter

      require_relative "impact_recorder/frameworks"
      require_relative "impact_branches/driver"
      require_relative "impact_branches/meter"
      @meter = Meter.new(folder, ENV.fetch("IMPACT_ROOT"))
      ImpactRecorder::Frameworks.drive(Driver.new(meter))
    end
  end
end

ImpactBranches.boot
