# frozen_string_literal: true

# Reads sources, each after a line with its size in bytes, and prints a line for each: "!" if it does not compile,
# else what executable.rs reads as a `Layout`. Nothing in them is run.

# The lines outside methods, in stretches of which all run or none. Each starts with what shows that it ran.
class Stretches
  CODE = "YARVInstructionSequence/SimpleDataFormat"
  FIRST_LINE = 8
  TYPE = 9
  BODY = 13

  attr_reader :all

  def initialize(code)
    @all = []
    walk(code.to_a, stretch("file"), "any")
  end

  private

  def stretch(sign) = [sign].tap { |lines| @all << lines }

  # The lines that the same jumps pass over run together.
  def walk(code, first, sign)
    stretches = Hash.new { |all, jumps| all[jumps] = stretch(sign) }.merge!([] => first)
    each_step(code[BODY]) do |step, line, jumps|
      step == :RUBY_EVENT_LINE ? stretches[jumps] << line : enter(step, stretches[jumps], sign)
    end
  end

  # Yields each instruction and each start of a line, with the labels that jumps are still on their way to.
  def each_step(body)
    line = 0
    passed = []
    body.reduce([]) do |jumps, step|
      case step
      when Integer then line = step
      when Array, :RUBY_EVENT_LINE then yield step, line, jumps
      else passed << step
      end
      step.is_a?(Array) ? jumps | (targets(step) - passed) : jumps - [step]
    end
  end

  def targets(instruction)
    return [Object.new] if %i[leave throw].include?(instruction.first)

    instruction.first.match?(/\A(jump|branch)/) ? instruction.last(1) : []
  end

  def enter(instruction, around, sign)
    instruction.select { |operand| operand.is_a?(Array) && operand.first == CODE }.each do |code|
      walk(code, around, sign) if code[TYPE] == :class
      walk(code, stretch("block#{code[FIRST_LINE]}"), "own") if code[TYPE] == :block
    end
  end
end

lines_of = lambda do |code|
  lines = code.trace_points.filter_map { |line, event| line if event == :line }
  code.each_child { |child| lines.concat(lines_of.call(child)) }
  lines
end

$VERBOSE = nil
$stdin.binmode
while (size = $stdin.gets)
  source = $stdin.read(size.to_i).force_encoding(Encoding::UTF_8)
  begin
    code = RubyVM::InstructionSequence.compile(source)
    stretches = Stretches.new(code).all.reject(&:one?)
    puts [lines_of.call(code), *stretches].map { |words| words.join(" ") }.join(";")
  rescue SyntaxError, StandardError, SystemStackError
    puts "!"
  end
end
