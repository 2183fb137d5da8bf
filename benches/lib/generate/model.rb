# frozen_string_literal: true

module Benches
  # The shape of a generated project: which methods there are, what they call, and what each test calls.
  #
  # Methods come in three layers: flows call services, which call helpers. Callees are drawn by Zipf's law,
  # so a few classes are run by most tests and most classes by a few, however large the project is.
  class Model
    MODULUS = 1_000_003
    LAYERS = %i[helper helper helper helper service service service service flow flow].freeze
    CALLS = { helper: [nil, 0..0], service: [:helper, 2..4], flow: [:service, 2..6] }.freeze
    # The first classes are the core, whose helpers every test runs.
    CORE_UNITS = 3
    # Tuned so that a test executes about 400 distinct lines.
    MEAN_FLOWS_A_TEST = 2.4

    # A class with its test file.
    Unit = Struct.new(:number, :offset, :routines, :tests)
    # A method: adds its class's offset, applies each `[factor, addend]` step, then each callee.
    Routine = Struct.new(:unit, :name, :layer, :steps, :callees, :revision)
    # A test: passes its input through its subject, then through some flows.
    Test = Struct.new(:subject, :flows, :input)

    attr_reader :units

    def initialize(tests, random)
      @random = random
      @units = Array.new(tests.fdiv(LAYERS.size).ceil) { |number| new_unit(number) }
      routines = @units.flat_map(&:routines)
      routines.each { |routine| routine.callees = draw_callees(routine.layer) }
      routines.first(tests).each { |routine| routine.unit.tests << new_test(routine) }
    end

    def core = @units.first(CORE_UNITS).flat_map(&:routines).select { |routine| routine.layer == :helper }

    # What the generated method returns.
    def evaluate(routine, value)
      value += routine.unit.offset
      routine.steps.each { |factor, addend| value = ((value * factor) + addend) % MODULUS }
      routine.callees.reduce(value) { |result, callee| evaluate(callee, result) }
    end

    # Rewrites a method and its test without changing any result, so that every commit passes.
    def revise
      unit = @random.rand < 0.5 ? popular_unit : @units.sample(random: @random)
      test = unit.tests.sample(random: @random)
      test.input += 1
      test.subject.tap { |routine| routine.revision += 1 }
    end

    private

    def new_unit(number)
      unit = Unit.new(number, @random.rand(1..999), [], [])
      LAYERS.each_with_index do |layer, index|
        steps = Array.new(@random.rand(2..8)) { [@random.rand(2..99), @random.rand(1..999)] }
        unit.routines << Routine.new(unit, "#{layer}_#{number}_#{index}", layer, steps, [], 0)
      end
      unit
    end

    def new_test(routine)
      flows = (-Math.log(1 - @random.rand) * MEAN_FLOWS_A_TEST).round
      Test.new(routine, Array.new(flows) { draw(:flow) }, @random.rand(1..999))
    end

    def draw_callees(layer)
      callee_layer, count = CALLS.fetch(layer)
      Array.new(@random.rand(count)) { draw(callee_layer) }
    end

    def draw(layer) = popular_unit.routines.select { |routine| routine.layer == layer }.sample(random: @random)

    def popular_unit = @units[((@units.size + 1)**@random.rand).floor - 1]
  end
end
