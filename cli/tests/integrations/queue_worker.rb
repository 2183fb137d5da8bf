# frozen_string_literal: true

# Stands in for ci-queue and Knapsack Pro, which no system package has. It takes its work from a Redis list, and drives
# the framework through the same calls as the runner whose name it is started under.

require "redis"

QUEUE = Redis.new(path: ENV.fetch("QUEUE_SOCKET"))

# The first worker fills the queue. Each takes at most SHARE items, so that a test knows who gets what.
def each_of_share(all)
  QUEUE.rpush("work", all.sort) if QUEUE.setnx("filled", 1)
  Integer(ENV.fetch("SHARE")).times { yield QUEUE.lpop("work") || break }
end

case [File.basename($PROGRAM_NAME), ARGV.shift]
in ["minitest-queue", "run"]
  exit if QUEUE.exists?("filled") && QUEUE.llen("work").zero?
  require "minitest"

  # Every worker loads all files, and the queue holds single tests.
  module Minitest
    # Takes the place of its own loop.
    module Queue
      def queue = QUEUE

      def loaded_tests
        Test.runnables.flat_map { |klass| klass.methods_matching(/^test_/).map { |name| klass.new(name) } }
      end

      def __run(reporter, _options)
        tests = loaded_tests.to_h { |test| ["#{test.class}##{test.name}", test] }
        each_of_share(tests.keys) { |id| reporter.record(tests.fetch(id).run) }
      end
    end

    singleton_class.prepend(Queue)
  end
  ARGV.slice!(0..).each { |file| require "./#{file}" }
in ["knapsack_pro", "queue:minitest"]
  require "minitest"
  Minitest.class_variable_set(:@@installed_at_exit, true) # rubocop:disable Style/ClassVars
  outcomes = []
  each_of_share(Dir["test/**/*_test.rb"]) do |file|
    require "./#{file}"
    outcomes << Minitest.run([])
    Minitest::Runnable.reset
  end
  exit outcomes.all?
in ["knapsack_pro", "queue:rspec"]
  require "rspec/core"

  module KnapsackPro
    module Extensions
      module RSpecExtension
        # Batches of files are loaded within one run.
        module Configuration
          def knapsack__load_spec_files(paths) = paths.each { |path| load File.expand_path(path) }
        end
      end
    end
  end
  RSpec::Core::Configuration.prepend(KnapsackPro::Extensions::RSpecExtension::Configuration)
  outcomes = []
  RSpec.configuration.reporter.report(0) do |reporter|
    each_of_share(Dir["spec/**/*_spec.rb"]) do |file|
      RSpec.world.reset
      RSpec.configuration.knapsack__load_spec_files([file])
      outcomes.concat(RSpec.world.example_groups.map { |group| group.run(reporter) })
    end
  end
  exit outcomes.all?
end
