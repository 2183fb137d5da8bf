# frozen_string_literal: true

require_relative "model"

module Benches
  # The text of a generated project's files, as path => text.
  class Sources
    UNITS_A_FOLDER = 50
    FIXED = {
      ".gitignore" => "/tmp/\n",
      "Rakefile" => %(task(:test) { ruby "test/all.rb" }\ntask default: :test\n),
      "test/all.rb" => %(Dir.glob("\#{__dir__}/*/*_test.rb").each { |file| require file }\n),
      "lib/app.rb" => <<~RUBY
        module App
          MODULUS = #{Model::MODULUS}

          Dir.glob("\#{__dir__}/app/*/*.rb").each do |file|
            autoload File.basename(file, ".rb").capitalize.to_sym, file
          end
        end
      RUBY
    }.freeze

    def initialize(model)
      @model = model
    end

    def shared = FIXED.merge("test/test_helper.rb" => test_helper)

    def of_unit(unit)
      name = "area#{unit.number / UNITS_A_FOLDER}/unit#{unit.number}"
      { "lib/app/#{name}.rb" => class_text(unit), "test/#{name}_test.rb" => test_file(unit) }
    end

    private

    def test_helper
      <<~RUBY
        require "minitest/autorun"
        require_relative "../lib/app"

        class AppTest < Minitest::Test
          def setup
        #{indent(@model.core.map { |routine| "App::#{call(routine, 0)}" }, 4)}
          end
        end
      RUBY
    end

    def class_text(unit)
      <<~RUBY
        module App
          class Unit#{unit.number}
            OFFSET = #{unit.offset}

        #{unit.routines.map { |routine| indent(method_lines(routine), 4) }.join("\n\n")}
          end
        end
      RUBY
    end

    # A revision moves the first addend by a multiple of the modulus, which changes no result.
    def method_lines(routine)
      steps = routine.steps.each_with_index.map do |(factor, addend), index|
        addend += routine.revision * Model::MODULUS if index.zero?
        "  value = (value * #{factor} + #{addend}) % MODULUS"
      end
      calls = routine.callees.map { |callee| "  value = #{call(callee, "value")}" }
      ["def #{routine.name}(value)", "  value += OFFSET", *steps, *calls, "  value", "end"]
    end

    def test_file(unit)
      <<~RUBY
        require_relative "../test_helper"

        class Unit#{unit.number}Test < AppTest
        #{unit.tests.map { |test| indent(test_lines(test), 2) }.join("\n\n")}
        end
      RUBY
    end

    def test_lines(test)
      routines = [test.subject, *test.flows]
      expected = routines.reduce(test.input) { |value, routine| @model.evaluate(routine, value) }
      calls = routines.map { |routine| "  value = App::#{call(routine, "value")}" }
      ["def test_#{test.subject.name}", "  value = #{test.input}", *calls, "  assert_equal #{expected}, value", "end"]
    end

    def call(routine, argument) = "Unit#{routine.unit.number}.new.#{routine.name}(#{argument})"

    def indent(lines, width) = lines.map { |line| (" " * width) + line }.join("\n")
  end
end
