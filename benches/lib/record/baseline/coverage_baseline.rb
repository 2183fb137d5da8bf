# frozen_string_literal: true

require "coverage"

# The usual way to record a test map, to compare with: read and clear `Coverage` after each test, and
# find the executed lines in Ruby. It is loaded through RUBYOPT, before the test framework.
module CoverageBaseline
  # The first process sets the root, since a test may start Ruby in another folder.
  ROOT = (ENV["COVERAGE_BASELINE_ROOT"] ||= "#{Dir.pwd}/")
  TEST_CLASSES = %w[Minitest::Test RSpec::Core::Example].freeze
  MODULE_NAME = Module.instance_method(:name)

  # Wraps the method that runs one test, which is `run` in both frameworks.
  module AroundTest
    def run(...)
      super
    ensure
      CoverageBaseline.note(respond_to?(:full_description) ? full_description : "#{self.class}##{name}")
    end
  end

  def self.start
    Coverage.start(lines: true)
    # FileUtils is a default gem, which must not load before Bundler.
    system("mkdir", "-p", "#{ROOT}tmp/impact", exception: true)
    # Opened now, because tests stub File.
    @output = File.new("#{ROOT}tmp/impact/baseline.bin", "ab")
    @output.sync = true
    TracePoint.new(:end) do |event|
      event.self.prepend(AroundTest) if TEST_CLASSES.include?(MODULE_NAME.bind_call(event.self))
    end.enable
  end

  def self.note(test)
    executed = Coverage.result(stop: false, clear: true).filter_map do |path, coverage|
      next unless path.start_with?(ROOT)

      counts = coverage[:lines]
      lines = counts.each_index.select { |index| counts[index]&.positive? }
      [path, lines] unless lines.empty?
    end
    @output.write(Marshal.dump([test, executed]))
  end
end

CoverageBaseline.start
