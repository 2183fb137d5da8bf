# frozen_string_literal: true

module ImpactBranches
  # Has a framework's adapter run the planned tests, and measures each.
  class Driver
    Choice = Struct.new(:rank, :key)

    def initialize(meter)
      @meter = meter
      # The counters belong to the process, so tests on threads take turns.
      @turn = Thread::Mutex.new
    end

    def drives?(_framework) = !@turn.owned?

    def files(_framework, given) = given

    def start(_framework, **) = nil

    def choose(_framework, tests, _loaded)
      tests.each do |test|
        key = test.id(@meter)
        test.choice = Choice.new(0, key) if @meter.planned?(key)
      end
    end

    def case_began(test)
      return if test.choice.nil? || @turn.owned?

      @turn.lock
      @meter.begin_test(test.choice.key)
      lambda do
        @meter.end_test(test.choice.key, test.name, test.status == :passed)
      ensure
        @turn.unlock
      end
    end

    def stopped? = false

    def ended = nil

    def filtered = nil

    def error(_context, _error) = nil
  end
end
