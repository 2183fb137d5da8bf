# frozen_string_literal: true

require "coverage"

# Writes down, for each test, the project's lines that Ruby's Coverage saw and the files that it loaded.
module CoverageWitness
  ROOT = "#{ENV.fetch("IMPACT_ROOT")}/".freeze
  FOLDER = ENV.fetch("COVERAGE_WITNESS")

  # Wraps set-up, body and teardown.
  module MinitestCase
    def run(...) = CoverageWitness.watch(-> { "#{self.class.name}##{name}" }) { super }
  end

  # An example without a description has its name only once it has run.
  module RSpecExample
    def run(...) = CoverageWitness.watch(-> { full_description }) { super }
  end

  WRAPPERS = { "Minitest::Test" => MinitestCase, "RSpec::Core::Example" => RSpecExample }.freeze
  NAME = Module.instance_method(:name)

  @loaded = []

  class << self
    def start
      Coverage.start(lines: true)
      TracePoint.new(:script_compiled) { |it| @loaded << it.instruction_sequence.path unless it.eval_script }.enable
      TracePoint.new(:end) { |it| WRAPPERS[NAME.bind_call(it.self)]&.then { |mod| it.self.prepend(mod) } }.enable
    end

    def watch(name)
      Coverage.result(stop: false, clear: true)
      @loaded.clear
      yield.tap do
        seen = [name.call, lines, @loaded.filter_map { |path| relative(path) }]
        File.open("#{FOLDER}/#{Process.pid}", "ab") { |file| Marshal.dump(seen, file) }
      end
    end

    private

    def relative(path) = path.start_with?(ROOT) ? path.delete_prefix(ROOT) : nil

    def lines
      Coverage.result(stop: false, clear: true).flat_map do |path, counts|
        next [] unless (file = relative(path))

        counts[:lines].each_with_index.filter_map { |count, index| [file, index + 1] if count&.positive? }
      end
    end
  end
end

CoverageWitness.start
