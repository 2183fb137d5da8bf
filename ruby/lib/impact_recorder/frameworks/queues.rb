# frozen_string_literal: true

module ImpactRecorder
  module Frameworks
    # The runners that take their tests from a queue which several machines share, where they bypass a framework's
    # own way of loading and running them.
    module Queues
      # ci-queue hands out every Minitest case, so one that is not chosen has to be skipped when its turn comes.
      module MinitestQueue
        def __run(*) = Minitest::Choosing.from_queue(queue) { super }
        def run_all_suites(*) = Minitest::Choosing.from_queue(queue) { super }
      end

      # ci-queue never finishes an example that it puts back in the queue after a failure.
      module Requeueing
        def cancel_run!
          RSpec.endings.delete(@example.example)&.call
          super
        end
      end

      # Knapsack Pro loads spec files a batch at a time, in the middle of one run.
      module SpecBatches
        def knapsack__load_spec_files(paths) = RSpec::Choosing.batch(self, paths) { |wanted| super(wanted) }
      end

      class << self
        def install = Libraries.on("RSpec::Queue::QueueReporter", :cancel_run!) { |it| it.prepend(Requeueing) }

        def install_choosing
          Libraries.on("Minitest::Queue", :loaded_tests) { |it| it.prepend(MinitestQueue) }
          Libraries.on("KnapsackPro::Extensions::RSpecExtension::Configuration", :knapsack__load_spec_files) do |it|
            it.prepend(SpecBatches)
          end
        end
      end
    end
  end
end
