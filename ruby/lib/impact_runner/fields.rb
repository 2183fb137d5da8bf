# frozen_string_literal: true

module ImpactRunner
  # The lines of the plan and of the results: bytes, between tabs, with backslash escapes.
  module Fields
    ESCAPES = { "\\" => "\\\\", "\t" => "\\t", "\n" => "\\n" }.freeze
    PLAIN = ESCAPES.invert.freeze
    LONGEST = 1 << 18

    def self.join(fields)
      fields.map { |field| field.to_s.b[0, LONGEST].gsub(/[\\\t\n]/, ESCAPES) }.join("\t") << "\n"
    end

    def self.split(line)
      line.delete_suffix("\n").split("\t", -1).map { |field| field.gsub(/\\./, PLAIN) }
    end
  end
end
