# frozen_string_literal: true

module ImpactRunner
  module Resident
    # Gives a fork what a fresh process would have had of its own: variables, seeds, a start time and a pid.
    module Afresh
      # Prepended to RSpec's keeper of the seed.
      module DrawnSeed
        def initialize(...)
          super
          @impact_drawn_seed = @seed
        end

        def impact_draw_again
          @impact_drawn_seed = @seed = Random.new.rand(0xFFFF) if @seed == @impact_drawn_seed && !@seed_forced
        end
      end

      class << self
        def install
          @own_seed = Random.seed
          @variables = {}
          ImpactRecorder::Libraries.on("RSpec::Core::Ordering::ConfigurationManager", :seed=) do |manager|
            manager.prepend(DrawnSeed)
          end
        end

        # Ruby seeds each fork anew, also after the boot has called `srand`.
        def remember
          @chosen_seed = (Random.seed unless Random.seed == @own_seed)
          @pid = Process.pid
        end

        # `names` are the variables that a run has changed, or nil if the warm-up goes on.
        def begin(names)
          @own_seed = Random.seed
          restart_rspec if defined?(::RSpec::Core::Configuration) && ::RSpec.instance_variable_get(:@configuration)
          Kernel.srand(@chosen_seed) if @chosen_seed
          # It reports only from the process that started it.
          ::SimpleCov.pid = Process.pid if defined?(::SimpleCov.pid) && ::SimpleCov.pid == @pid
          begin_run(names) if names
        end

        # The pause may have been within a block that puts the whole environment back.
        def restore_variables
          ENV.update(@variables.select { |name, _| name.start_with?("IMPACT_") })
          @variables = {}
        end

        private

        def begin_run(names)
          $stdout.sync = true if $stdout.tty?
          @variables = names.to_h { |name| [name, ENV.fetch(name, nil)] }
          original = ::Bundler::ORIGINAL_ENV if defined?(::Bundler::ORIGINAL_ENV)
          original.merge!(@variables).compact! if original && !original.frozen?
        end

        def restart_rspec
          configuration = ::RSpec.configuration
          earlier = configuration.seed
          configuration.ordering_manager.impact_draw_again
          @chosen_seed = configuration.seed if @chosen_seed == earlier
          configuration.start_time = ::RSpec::Core::Time.now
        end
      end
    end
  end
end
