# frozen_string_literal: true

module ImpactRunner
  # Lists Minitest's cases, each in the file that the recorder would give it.
  class Homes
    def initialize
      @places = {}.compare_by_identity
    end

    def note(klass, locations)
      loading = locations.find { |location| location.label&.start_with?("<top ", "<main>") } || locations.last
      line = locations.find { |location| location.path == loading.path }.lineno
      @places[klass] = [loading.absolute_path || loading.path, line]
    end

    # By the names of their methods.
    def items_of(klass, plan)
      label = (klass.name || klass.to_s.gsub(/0x\h+/, "")).b
      klass.runnable_methods.map(&:to_s).sort.to_h do |method|
        name = label + "##{method}".b
        path, line = place_of(klass, method, plan) { plan.home_of(name) }
        [method, Item.new(path.to_s, line.to_i, name, label)]
      end
    end

    private

    # The file that defines the class, unless several test files reopen it. Which of those defines it
    # depends on the order of loading, so for a case from elsewhere the block may know better.
    def place_of(klass, name, plan)
      method = klass.instance_method(name)
      own, home = [method.source_location, @places[klass]].map { |file, line| [file && plan.relative(file), line] }
      stays?(own.first, home.first, method.owner == klass) ? own : [yield || home.first, home.last]
    rescue NameError
      []
    end

    def stays?(own, home, direct) = own && (home.nil? || own == home || (direct && TEST_FILE.match?(own)))
  end
end
