# frozen_string_literal: true

module ImpactRecorder
  # At exit, describes the project's classes as they really are: what each inherits and mixes in,
  # and which methods of other people's modules it could override.
  class Census
    # Helpers may override its methods, though they are mixed into subclasses that have no name.
    VIEW_BASE = "ActionView::Base"
    SINGLETON = Kernel.instance_method(:singleton_class)
    SUPERCLASS = Class.instance_method(:superclass)
    VARIABLE = Kernel.instance_method(:instance_variable_get)
    METHOD_LISTS = %i[instance_methods private_instance_methods].map { |name| Module.instance_method(name) }.freeze

    def self.take = new(Definitions.project).take

    def initialize(project)
      @project = project
      @names = {}.compare_by_identity
    end

    def take
      return if @project.empty?

      named = ObjectSpace.each_object(Module).select { |mod| Libraries.name_of(mod) }
      named.each { |mod| adopt_subclass(mod) }
      own, others = named.partition { |mod| @project.key?(Libraries.name_of(mod)) }
      (own + others.select { |mod| patched?(mod) }).each { |mod| describe(mod) }
    end

    private

    def class?(mod) = Definitions.class?(mod)

    # `Admin = Class.new(User)` opens no body, but is the project's all the same.
    def adopt_subclass(mod)
      superclass = superclass_of(mod)
      return if superclass.nil? || @project.key?(Libraries.name_of(mod))

      adopt_subclass(superclass) if Libraries.name_of(superclass)
      @project[Libraries.name_of(mod)] = false unless foreign?(superclass)
    end

    def foreign?(mod) = @project.fetch(Libraries.name_of(mod), true)

    def patched?(mod)
      class?(mod) && (Libraries.name_of(mod) == VIEW_BASE || mixed_into(mod).any? { |mixin| !foreign?(mixin) })
    end

    # Describes a module and all that it inherits, once, and gives its name.
    def describe(mod)
      @names.fetch(mod) do
        methods = foreign?(mod) ? methods_of(mod) : []
        name = @names[mod] = Libraries.name_of(mod) || anonymous_name(mod, methods)
        parents = parents_of(mod).map { |parent| describe(parent) }
        table = VARIABLE.bind_call(mod, :@table_name)
        Native.describe_class(name, foreign?(mod), !class?(mod), parents, methods, table)
        name
      end
    end

    # A module goes by its methods, which are the same in every process.
    def anonymous_name(mod, methods) = "#<#{methods.min} #{methods.size} #{@names.size if class?(mod)}>"

    def parents_of(mod)
      singleton = SINGLETON.bind_call(mod)
      [superclass_of(mod), *mixed_into(mod), *mixed_into(singleton)].compact
    end

    def superclass_of(mod) = class?(mod) ? SUPERCLASS.bind_call(mod) : nil

    def mixed_into(mod)
      ancestors = Definitions.ancestors_of(mod)
      superclass = superclass_of(mod)
      ancestors.pop(Definitions.ancestors_of(superclass).size) if superclass
      ancestors.reject { |ancestor| mod.equal?(ancestor) }
    end

    def methods_of(mod)
      [mod, SINGLETON.bind_call(mod)].flat_map { |side| METHOD_LISTS.flat_map { |list| list.bind_call(side, false) } }
    end
  end
end
